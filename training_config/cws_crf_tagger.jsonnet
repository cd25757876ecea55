// The stock `crf_tagger` of allennlp-models and the stock trainer, with the pas_gan reader and encoder.
local cws = import 'cws.libsonnet';

function(source=null, dev=null, epochs=14, size='default', encoding='utf-8', seed=1)
  local sizes = cws.sizes[size];
  local batches = {
    batch_sampler: { type: 'bucket', batch_size: cws.batch_size(sizes, source), sorting_keys: ['tokens'] },
  };
  local validation = cws.value_or_sample(dev, source, 'news_dev.txt');
  cws.base_config(source, validation, null, encoding, false, seed) {
    validation_dataset_reader: self.dataset_reader,
    train_data_path: super.train_data_path.source,
    vocabulary+: { tokens_to_add: { labels: ['B', 'M', 'E', 'S'] } },
    data_loader: batches,
    validation_data_loader: batches,
    model: {
      type: 'allennlp_models.tagging.CrfTagger',
      label_encoding: 'BMES',
      text_field_embedder: { token_embedders: { characters: cws.embedder(sizes) } },
      encoder: cws.encoder(sizes),
    },
    trainer: {
      optimizer: cws.adam(0.002),
      num_epochs: epochs,
      grad_norm: 5,
      validation_metric: '+f1-measure-overall',
    },
  }
