// The base-phrase chunker and dependency parser that the sentence model uses on plain text.
local common = import 'common.libsonnet';
local japanese = import 'japanese.libsonnet';

function(kwdlc=null, wac=null, vectors=null, vector_size=100, epochs=6, seed=1, mixed_precision=false, use_amp=mixed_precision)
  local data = japanese.data(kwdlc, wac);
  local features = japanese.features(
    vectors, vector_size, { word: 32, last_character: 24, pos: 8, detailed_pos: 16, inflection: 16 }
  );
  common.seeded(seed) + {
    local config = self,
    local stream = { batch_size: if kwdlc == null then 4 else 32 },
    local build_step(name) = { name: name, streams: name, optimizer: 'adam' },

    // Steps alternate between MeCab's tokenization, which inference uses, and the gold tokenization.
    dataset_reader: { type: 'pas_gan.plugin.KnpParsesReader', token_indexers: japanese.indexers(features) },
    train_data_path: { all: std.prune([data.train, data.wac]), kwdlc: data.train },
    validation_data_path: data.dev,
    vocabulary: japanese.vocabulary(vectors, min_count=5) + { min_count+: { last_character: 5 } },
    datasets_for_vocab_creation: ['train'],
    data_loader: { type: 'streams', streams: {
      mecab: stream { data: 'all' },
      mecab_kwdlc: stream { data: 'kwdlc', vocabulary: false },
      gold: stream { data: 'kwdlc', reader: config.dataset_reader { gold_morphemes: true }, vocabulary: false },
    } },
    validation_data_loader: { type: 'length_sorted', batch_size: 64 },
    model: {
      type: 'base_phrase_parser',
      embedder: { token_embedders: japanese.embedders(features, vectors) },
      encoder: { type: 'padded_bilstm', hidden_size: 128, num_layers: 2, dropout: 0.3 },
      hidden_size: 96,
      dropout: 0.3,
    },
    trainer: {
      type: 'alternating',
      phases: [{
        name: 'parsing',
        epochs: epochs - 2,
        steps: [build_step('mecab') { repeat: 2 }, build_step('gold')],
        warmup: 0.02,
        selects: false,
      }, {
        // WAC is Wikipedia. A final phase on KWDLC's web text improves accuracy on general text.
        name: 'kwdlc',
        epochs: 2,
        steps: [build_step('mecab_kwdlc'), build_step('gold')],
        learning_rate_decay: true,
      }],
      optimizers: { adam: { type: 'adam', lr: 0.004, betas: [0.9, 0.98] } },
      grad_norm: 5,
      moving_average: { decay: 0.995 },
      validation_metric: '+dependency_f1',
      use_amp: use_amp,
      checkpointer: { type: 'atomic', keep_most_recent_by_count: 1 },
      callbacks: [{ type: 'tensorboard' }],
    },
  }
