// The document model, trained against a validator on raw documents.
//
// The first half of `epochs` is supervised. The validator is then trained and frozen, and the second
// half adds a step on `raw` to each cycle. `validator` is the validator's config, as in pas_adv.
local common = import 'common.libsonnet';
local document = import 'document.libsonnet';
local validators = import 'validators.libsonnet';

function(
  kwdlc=null, wac=null, raw=null, vectors=null, vector_size=100, epochs=12, seed=1,
  validator={ type: 'candidate_validator' }, mixed_precision=false,
)
  assert raw != null || kwdlc == null : 'set `raw` to a file with one document per line';
  document.config(kwdlc, wac, vectors, vector_size, epochs, seed, mixed_precision) + {
    local config = self,
    local is_paper_validator = !('type' in validator) || validator.type == 'validator',
    local pretraining_epochs = std.floor(config.epochs / 2),
    local supervised = config.main { steps: [step + validators.generator_only for step in super.steps] },
    local raw_step = config.step('raw') + validators.generator_only + { losses: { raw: 1 } },

    train_data_path+: { raw: if raw != null then raw else common.sample('ja/raw.txt') },
    data_loader+: { streams+: {
      raw: {
        reader: { type: 'raw_documents', token_indexers: config.indexers },
        batch_size: 3 * config.batch_size,
        window: 2048,
        vocabulary: false,
      },
      validator: { data: 'labelled', batch_size: config.batch_size, vocabulary: false },
    } },
    model: {
      type: 'adversarial_document_analyzer',
      generator: config.generator,
      validator: (
        if is_paper_validator then validators.paper(config.embedders, config.size.pairs)
        else validators.candidates(config.embedders) { hidden_size: 64 }
      ) + validator,
    },
    trainer+: {
      phases: [
        supervised { name: 'pretraining', epochs: pretraining_epochs, learning_rate_decay: false, selects: false },
        validators.candidates_phase(if config.on_sample then 1 else 8),
        supervised { name: 'adversarial', epochs: config.epochs - pretraining_epochs, steps: [raw_step] + super.steps },
      ],
      optimizers+: { validator: validators.candidates_optimizer },
    },
  }
