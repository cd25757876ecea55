// The document model on the middle layer of a frozen pretrained encoder: a teacher that trains on a CPU.
//
// `model_name` is a Hugging Face name or a directory, and `state_size` is its hidden size.
// `layers` is the number of its layers to run.
local document = import 'document.libsonnet';

function(
  kwdlc=null, wac=null, vectors=null, vector_size=100,
  model_name='FacebookAI/xlm-roberta-base', state_size=768, layers=8,
  epochs=10, seed=1, mixed_precision=false,
)
  document.config(kwdlc, wac, vectors, vector_size, epochs, seed, mixed_precision) + {
    size:: { layers: 1, encoder: 192, phrases: 160, pairs: 128 },
    dropout:: 0.2,
    indexers+:: { states: { type: 'frozen_states', model_name: model_name, layers: layers, bfloat16: mixed_precision } },
    embedders+:: { states: { type: 'pass_through', hidden_dim: state_size } },
    trainer+: { optimizers+: { adam+: { lr: 0.002 } } },
  }
