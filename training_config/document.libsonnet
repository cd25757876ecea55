// The base of the document model's configs, which override its hidden fields (`::`).
local common = import 'common.libsonnet';
local japanese = import 'japanese.libsonnet';

{
  // A mixin that adds bridging references and named entities, from the corpora's ノ and NE tags.
  // A student needs it if its teacher has it.
  bridging_and_entities:: {
    schema+:: { cases+: ['ノ'] },
    generator+:: { named_entities: true },
  },

  // A mixin that takes the initial weights and the vocabulary from `start`: a serialization
  // directory, or an exported model whose name ends in `.model`. The sizes must be the same.
  starting_from(start):: if start == null then {} else {
    local is_exported = std.endsWith(start, '.model'),
    embedders:: {
      [embedder.key]: { [key]: embedder.value[key] for key in std.objectFields(embedder.value) if key != 'pretrained_file' }
      for embedder in std.objectKeysValues(super.embedders)
    },
    generator+:: { initializer: { regexes: [[
      '.*',
      if is_exported then { type: 'exported', model_file: start }
      else { type: 'pretrained', weights_file_path: start + '/best.th' },
    ]] } },
    vocabulary:
      if is_exported then { type: 'exported', model_file: start }
      else { type: 'from_files', directory: start + '/vocabulary' },
  },

  // Supervised training on the annotated corpora.
  config(kwdlc, wac, vectors, vector_size, epochs, seed, mixed_precision):: common.checking_hidden_fields(common.seeded(seed) {
    local config = self,

    // The `rel` types and the exophors to predict. The exported model file stores them.
    schema:: {
      cases: ['ガ', 'ヲ', 'ニ', 'ガ２', 'デ', 'ト', 'カラ', 'ヘ', 'ヨリ', 'マデ', '時間'],
      exophors: ['著者', '読者', '不特定:人', '不特定:物'],
    },
    on_sample:: kwdlc == null,
    data:: japanese.data(kwdlc, wac, sample='ja/documents'),
    batch_size:: if self.on_sample then 4 else 16,
    epochs:: epochs,
    size:: { layers: 2, encoder: 128, phrases: 128, pairs: 96 },
    dropout:: 0.3,
    features:: japanese.features(
      vectors, vector_size, { word: 64, last_character: 24, pos: 8, detailed_pos: 16, inflection: 16 }
    ),
    indexers:: japanese.indexers(self.features),
    embedders:: japanese.embedders(self.features, vectors),
    generator:: config.schema {
      type: 'document_analyzer',
      embedder: { token_embedders: config.embedders },
      encoder: { type: 'padded_bilstm', hidden_size: config.size.encoder, num_layers: config.size.layers, dropout: config.dropout },
      hidden_size: config.size.phrases,
      pair_size: config.size.pairs,
      dropout: config.dropout,
      word_dropout: { [name]: config.dropout * 2 / 3 for name in ['word', 'vector'] if name in config.features },
    },

    step(stream):: { name: stream, streams: stream, losses: { generator: 1 }, optimizer: 'adam' },
    // Steps alternate between the gold tokenization and MeCab's, which inference uses.
    supervised:: [self.step('labelled'), self.step('reparsed')],
    main:: {
      name: 'main',
      epochs: config.epochs,
      epoch_stream: 'labelled',
      passes: 0.5,
      steps: config.supervised + (if wac != null then [config.step('wac')] else []),
      warmup: 0.05,
      learning_rate_decay: true,
    },

    dataset_reader: config.schema { type: 'pas_gan.plugin.KnpDocumentsReader', token_indexers: config.indexers },
    train_data_path: { labelled: config.data.train, [if wac != null then 'wac']: config.data.wac },
    validation_data_path: config.data.dev,
    vocabulary: japanese.vocabulary(vectors, min_count=if self.on_sample then 2 else 4)
                + { min_count+: { last_character: super.word } },
    datasets_for_vocab_creation: ['train'],
    data_loader: { type: 'streams', streams: {
      local stream = { batch_size: config.batch_size },
      labelled: stream,
      reparsed: stream { data: 'labelled', reader: config.dataset_reader { given: 'text' } },
      [if wac != null then 'wac']: stream,
    } },
    validation_data_loader: { type: 'length_sorted', batch_size: 32 },
    model: config.generator,
    trainer: {
      type: 'alternating',
      phases: [config.main],
      optimizers: { adam: { type: 'adamw', lr: 0.003, betas: [0.9, 0.98], weight_decay: 0.02 } },
      grad_norm: 1,
      validation_metric: ['+all_f1', '+zero_f1', '+coreference_f1'],
      use_amp: mixed_precision,
      checkpointer: { type: 'atomic', keep_most_recent_by_count: 1 },
      callbacks: [{ type: 'tensorboard' }],
    },
  }),
}
