// The accurate model: the document model on a frozen pretrained encoder with low-rank adapters.
//
// `model_name` is a Hugging Face name or a directory, and `layers` is the number of its layers to
// run. The archive stores the adapters but not the encoder. The default encoder needs a GPU.
// `start` is a run's directory or an exported NAME.model, for the initial weights and vocabulary.
local document = import 'document.libsonnet';

function(
  kwdlc=null, wac=null, model_name='FacebookAI/xlm-roberta-large', layers=18, rank=32,
  learning_rate=5e-4, epochs=14, seed=1, mixed_precision=false, start=null,
)
  local encoder = { model_name: model_name, max_length: 512 };
  document.config(kwdlc, wac, null, null, epochs, seed, mixed_precision) + document.bridging_and_entities + {
    batch_size:: if self.on_sample then 2 else 32,
    size:: { layers: 1, encoder: 320, phrases: 192, pairs: 256 },
    dropout:: 0.15,
    features:: { pos: 16, detailed_pos: 32, inflection: 32 },
    indexers+:: { pieces: encoder { type: 'sentence_pieces', unit: 'as_pretrained' } },
    embedders+:: { pieces: encoder { type: 'adapted_transformer', layers: layers, rank: rank } },
    vocabulary: { type: 'recoverable' },
    trainer+: { optimizers+: { adam+: {
      lr: 0.001,
      weight_decay: 0.01,
      parameter_groups: [[['.token_embedder_pieces.'], { lr: learning_rate }]],
    } } },
  } + document.starting_from(start)
