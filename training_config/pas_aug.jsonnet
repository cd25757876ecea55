// Gen+Aug: half of the supervised steps use augmented sentences, in which one argument's word is
// replaced by a nearest neighbour. An epoch has as many steps as in pas_gen.
local common = import 'common.libsonnet';
local pas = import 'pas.libsonnet';

function(kwdlc=null, vectors=null, vector_size=100, size=null, epochs=null, seed=1, mixed_precision=false, use_amp=mixed_precision)
  local on_sample = kwdlc == null && vectors == null;
  local vectors_path = if on_sample then common.sample('ja/vectors.txt') else vectors;
  assert vectors_path != null : 'pas_aug needs `vectors`, a word2vec text file for the nearest-neighbour search';
  pas.config(kwdlc, vectors_path, if on_sample then 16 else vector_size, size, epochs, seed, use_amp) + {
    local config = self,
    local step = super.supervised,
    supervised:: [step[0] { repeat: 2 }, step[0] { name: 'pseudo', streams: 'pseudo', repeat: 2 }],
    pretraining+:: { passes: 0.5 },
    main+:: { passes: 0.5 },
    data_loader+: { streams+: { pseudo: {
      data: 'labelled',
      reader: config.dataset_reader { type: 'swapped_arguments', vectors: vectors_path, seed: seed },
      batch_size: config.batch_size,
      vocabulary: false,
    } } },
  }
