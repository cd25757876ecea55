// Building blocks of the sentence model's configs. Other configs may override hidden fields (`::`).
local common = import 'common.libsonnet';
local japanese = import 'japanese.libsonnet';
local validators = import 'validators.libsonnet';

local sizes = {
  paper: { layers: 3, encoder: 256, path: 256, scorer: 1000 },
  small: { layers: 2, encoder: 128, path: 64, scorer: 128 },
};

{
  // The generator and its supervised training.
  config(kwdlc, vectors, vector_size, size, epochs, seed, mixed_precision):: common.checking_hidden_fields(common.seeded(seed) {
    local config = self,

    on_sample:: kwdlc == null,
    data:: japanese.data(kwdlc),
    batch_size:: if self.on_sample then 4 else 16,
    epochs:: if epochs != null then epochs else if self.on_sample then 10 else 7,
    size:: sizes[if size != null then size else if self.on_sample then 'small' else 'paper'],

    features:: japanese.features(vectors, vector_size, { word: 50, pos: 10, detailed_pos: 10, inflection: 9 }),
    indexers:: japanese.indexers(self.features),
    embedders:: japanese.embedders(self.features, vectors),
    generator:: {
      type: 'head_selection_generator',
      embedder: { token_embedders: config.embedders },
      encoder: { type: 'padded_bilstm', hidden_size: config.size.encoder, num_layers: config.size.layers, dropout: 0.3 },
      path_encoder: { hidden_size: config.size.path },
      hidden_size: config.size.scorer,
      dropout: 0.2,
      word_dropout: { word: 0.3, [if vectors != null then 'vector']: 0.2 },
    },

    // The paper's schedule: two epochs of Adam, then Adagrad. A cycle has four supervised steps.
    supervised:: [{ name: 'supervised', streams: 'labelled', losses: { generator: 1 }, repeat: 4 }],
    supervised_by(optimizer):: [step { optimizer: optimizer } for step in self.supervised],
    pretraining:: { name: 'pretraining', epochs: 2, epoch_stream: 'labelled', steps: config.supervised_by('adam'), selects: false },
    main:: { name: 'main', epochs: config.epochs - 2, epoch_stream: 'labelled', steps: config.supervised_by('adagrad') },

    dataset_reader: { type: 'pas_gan.plugin.KwdlcKnpReader', token_indexers: config.indexers },
    train_data_path: { labelled: config.data.train },
    validation_data_path: config.data.dev,
    vocabulary: japanese.vocabulary(vectors, min_count=if self.on_sample then 2 else 3),
    datasets_for_vocab_creation: ['train'],
    data_loader: { type: 'streams', streams: { labelled: { batch_size: config.batch_size } } },
    validation_data_loader: { type: 'length_sorted', batch_size: 64 },
    model: config.generator,
    trainer: {
      type: 'alternating',
      phases: [config.pretraining, config.main],
      optimizers: {
        adam: { type: 'adam', lr: 0.002 },
        adagrad: { type: 'adagrad', lr: 0.04, initial_accumulator_value: 0.001 },
      },
      grad_norm: 5,
      moving_average: { decay: 0.995 },
      validation_metric: ['+case_f1', '+zero_f1'],
      use_amp: mixed_precision,
      checkpointer: { type: 'atomic', keep_most_recent_by_count: 1 },
      callbacks: [{ type: 'tensorboard' }],
    },
  }),

  // Adds the data stream `raw`, of KNP or plain text.
  with_raw(raw):: {
    local config = self,
    assert raw != null || self.on_sample : '`raw` is required with `kwdlc`: set `raw` to plain text, KNP, or a list of such files',
    train_data_path+: { raw: if raw != null then raw else common.sample('ja/raw.txt') },
    data_loader+: { streams+: { raw: {
      reader: { type: 'raw_corpus', token_indexers: config.indexers },
      batch_size: config.batch_size,
      window: 2048,
      vocabulary: false,
    } } },
  },

  // Adds a validator, a phase that trains it, and a step on raw text in each cycle. It requires
  // `with_raw`. pas_adv.jsonnet documents the arguments.
  with_validator(remedies, validator={}, held_out=null):: {
    local config = self,
    local is_paper_validator = !('type' in validator) || validator.type == 'validator',
    local options = { [key]: remedies[key] for key in std.objectFields(remedies) if key != 'raw_weight' },
    local raw_weight = if 'raw_weight' in remedies then remedies.raw_weight else if is_paper_validator then 1 else 2,
    local raw_step = validators.generator_only { name: 'raw', streams: 'raw', losses: { raw: raw_weight }, optimizer: 'adagrad' },
    // One validator step per sentence of a batch, from a single forward pass of the generator.
    local paper_validator_step = validators.step { split: 'propose', repeat: config.batch_size },
    local candidates = validators.candidates(config.embedders) { [if held_out != null then 'error_weight']: 1 },
    assert is_paper_validator || options == {} :
           "`remedies` keys %s require the validator type 'validator', got '%s'" % [std.objectFields(options), validator.type],

    supervised:: [step + validators.generator_only for step in super.supervised],
    local validator_phase = if is_paper_validator then { name: 'validator', steps: [paper_validator_step], selects: false } else validators.candidates_phase(5),
    main+:: {
      name: 'adversarial',
      steps: (if is_paper_validator then [raw_step, paper_validator_step] else [raw_step { repeat: 5 }]) + super.steps,
    },

    train_data_path+: { [if held_out != null then 'held_out']: held_out },
    data_loader+: { streams+: {
      validator: { data: 'labelled', batch_size: config.batch_size, vocabulary: false } + (
        if held_out == null then {} else { data: 'held_out', reader: config.dataset_reader { type: 'held_out_errors' } }
      ),
      // A candidate validator provides a full target distribution, so it uses larger raw batches.
      [if !is_paper_validator then 'raw']+: { batch_size: 2 * config.batch_size },
    } },
    model: options {
      type: 'adversarial_pas',
      generator: config.generator,
      validator: (if is_paper_validator then validators.paper(config.embedders, config.size.scorer) else candidates) + validator,
    },
    trainer+: {
      phases: [config.pretraining, validator_phase, config.main],
      optimizers+: {
        validator: if is_paper_validator then { type: 'adagrad', lr: 0.04, initial_accumulator_value: 0.001 } else validators.candidates_optimizer,
      },
    },
  },
}
