// Definitions shared by the Chinese configs.
local common = import 'common.libsonnet';

{
  // Layer sizes. `paper` has those of the authors' code.
  sizes:: {
    tiny: { characters: 24, bigrams: 8, hidden: 32, layers: 2, filters: 8, batch: 64 },
    default: { characters: 96, bigrams: 32, hidden: 128, layers: 4, filters: 32, batch: 64 },
    paper: { characters: 200, bigrams: 0, hidden: 200, layers: 5, filters: 200, batch: 128 },
  },

  sample_path(name):: common.sample('cws/' + name),

  // The bundled sample needs small batches to get enough steps.
  batch_size(size, source):: if source == null then 8 else size.batch,

  // `value` if it is set. Otherwise the sample file `name`, but only if `source` is unset too.
  value_or_sample(value, source, name)::
    if value != null then value else if source == null then $.sample_path(name),

  reader(name, encoding, simplify=true, whole_lines=false):: {
    type: 'pas_gan.plugin.' + name,
    encoding: encoding,
    simplify: simplify,
    whole_lines: whole_lines,
  },

  // An embedder's `dictionary` key, or nothing if `dictionary` is null.
  dictionary_option(dictionary):: { [if dictionary != null then 'dictionary']: { pretrained_file: dictionary } },

  embedder(size, dictionary=null):: $.dictionary_option(dictionary) {
    type: 'character_bigram',
    character_dim: size.characters,
    bigram_dim: size.bigrams,
    character_dropout: 0.08,
    bigram_dropout: 0.55,
  },

  encoder(size):: {
    type: 'gcnn',
    input_dim: size.characters + size.bigrams,
    hidden_dim: size.hidden,
    num_layers: size.layers,
    dropout: 0.2,
  },

  // Embeddings start at zero and are updated sparsely, so they get a higher learning rate.
  adam(rate):: { type: 'adam', lr: rate, parameter_groups: [[['embedder'], { lr: 4 * rate }]] },

  supervised_phase(name, stream, epochs, optimizer=name):: {
    name: name,
    epochs: epochs,
    warmup: 0.03,
    learning_rate_decay: true,
    steps: [{ name: name, streams: stream, optimizer: optimizer }],
  },

  // Everything except the model and the phases.
  base_config(source, dev, batch_size, encoding, mixed_precision, seed, simplify=true):: common.seeded(seed) {
    dataset_reader: $.reader('CwsBmesReader', encoding, simplify),
    validation_dataset_reader: $.reader('CwsBmesReader', encoding, simplify, whole_lines=true),
    train_data_path: { source: $.value_or_sample(source, source, 'news_train.txt') },
    [if dev != null then 'validation_data_path']: dev,
    datasets_for_vocab_creation: ['train'],
    vocabulary: { type: 'recoverable', min_count: { bigrams: 3 }, max_vocab_size: { bigrams: 200000 } },
    data_loader: { type: 'streams', streams: { source: { batch_size: batch_size } } },
    validation_data_loader: { batch_size: 256 },
    trainer: {
      type: 'alternating',
      validation_metric: '+f1',
      grad_norm: 5,
      use_amp: mixed_precision,
    },
  },
}
