// The part-of-speech tagger of `pas-gan segment --pos`. `train` and `dev` contain word/tag.
local common = import 'common.libsonnet';

function(train=null, dev=null, epochs=10, encoding='utf-8', seed=1)
  local is_sample = train == null;
  common.seeded(seed) + {
    dataset_reader: { type: 'pas_gan.plugin.CwsTaggedReader', encoding: encoding },
    train_data_path: if is_sample then common.sample('cws/news_tagged.txt') else train,
    [if dev != null then 'validation_data_path']: dev,
    datasets_for_vocab_creation: ['train'],
    vocabulary: {
      min_count: { pos_words: 2, pos_features: 2, pos_common_words: 5 },
    },
    data_loader: { batch_size: if is_sample then 2 else 32, shuffle: true },
    model: { type: 'window_pos_tagger' },
    trainer: {
      optimizer: { type: 'adamw', lr: if is_sample then 0.03 else 0.005, weight_decay: 0.05 },
      learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 20 },
      num_epochs: epochs,
      validation_metric: '+accuracy',
      cuda_device: -1,
    },
  }
