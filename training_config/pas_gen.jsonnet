// Gen: the generator, trained on labelled sentences only.
local pas = import 'pas.libsonnet';

function(kwdlc=null, vectors=null, vector_size=100, size=null, epochs=null, seed=1, mixed_precision=false, use_amp=mixed_precision)
  pas.config(kwdlc, vectors, vector_size, size, epochs, seed, use_amp)
