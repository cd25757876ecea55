// The first layers of a pretrained encoder under the same CRF. `encoder` is a name or a directory.
local cws = import 'cws.libsonnet';

function(
  source=null,
  dev=null,
  encoder='google-bert/bert-base-chinese',
  layers=6,
  passes=0.5,  // over the source corpus
  encoding='utf-8',
  mixed_precision=false,
  seed=1,
  simplify=true,
  dictionary=null,  // a dictionary in jieba's format, for input features
  batch_size=16,
  learning_rate=1e-4,
)
  local validation = cws.value_or_sample(dev, source, 'news_dev.txt');
  cws.base_config(source, validation, batch_size, encoding, mixed_precision, seed, simplify) {
    model: {
      type: 'crf_segmenter',
      embedder: cws.dictionary_option(dictionary) {
        type: 'character_transformer',
        model_name: encoder,
        num_layers: layers,
      },
    },
    trainer+: {
      optimizers: {
        tuning: {
          type: 'adam',
          lr: learning_rate,
          parameter_groups: [[['^projection', '^crf'], { lr: 1e-3 }]],
        },
      },
      phases: [cws.supervised_phase('tuning', 'source', 1) { passes: passes, warmup: 0.08 }],
    },
  }
