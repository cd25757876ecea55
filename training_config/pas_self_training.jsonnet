// Self-training: the raw-text step of pas_adv, with the generator's own confident predictions as
// pseudo-labels instead of a validator.
local pas = import 'pas.libsonnet';

function(kwdlc=null, raw=null, vectors=null, vector_size=100, size=null, epochs=null, seed=1, mixed_precision=false, use_amp=mixed_precision)
  pas.config(kwdlc, vectors, vector_size, size, epochs, seed, use_amp) + pas.with_raw(raw) + {
    main+:: { steps: [{ name: 'raw', streams: 'raw', losses: { self_training: 1 }, optimizer: 'adagrad' }] + super.steps },
  }
