// Knowledge distillation: a small generator, trained on a teacher's probabilities and on gold labels.
//
// `teacher` is an archive or a serialization directory, usually of pas_transformer. It labels each
// file of `raw` once.
local japanese = import 'japanese.libsonnet';
local pas = import 'pas.libsonnet';

function(
  teacher=error 'set `teacher` to an archive, such as runs/pas/model.tar.gz',
  kwdlc=null, wac=null, raw=null, vectors=null, vector_size=100, epochs=5, seed=1,
  null_penalty=0, mixed_precision=false, teacher_amp=mixed_precision,
)
  pas.config(kwdlc, vectors, vector_size, 'small', epochs, seed, mixed_precision) + pas.with_raw(raw) + {
    local config = self,
    local gold_step(stream) = { name: stream, streams: stream, losses: { generator: 1 }, optimizer: 'adam' },
    local distillation_step = { name: 'distillation', streams: 'raw', losses: { distillation: 1 }, optimizer: 'adam' },

    batch_size:: if self.on_sample then 4 else 32,
    features+:: { last_character: 16 },
    generator+:: {
      encoder: { type: 'padded_bilstm', hidden_size: 144, num_layers: 2, dropout: 0.15 },
      path_encoder: { hidden_size: 48 },
      dependents_size: 64,
      dropout: 0.1,
      word_dropout: { word: 0.15, [if vectors != null then 'vector']: 0.05 },
      null_penalty: null_penalty,
    },

    vocabulary+: { min_count+: { last_character: super.word } },
    train_data_path+: { [if wac != null then 'wac']: japanese.data(kwdlc, wac).wac },
    data_loader+: { streams+: {
      raw+: { window: 8192, reader+: { type: 'teacher_labelled', teacher: teacher, use_amp: teacher_amp } },
      // Gold labels aligned to the parser's morphemes and phrases, to match the input at inference.
      reparsed: {
        data: 'labelled',
        reader: config.dataset_reader { reparse: true },
        batch_size: config.batch_size,
        vocabulary: false,
      },
      [if wac != null then 'wac']: { batch_size: config.batch_size },
    } },
    trainer+: {
      phases: [{
        name: 'distillation',
        epochs: config.epochs,
        epoch_stream: 'labelled',
        passes: 0.5,
        steps: [distillation_step { repeat: 4 }, gold_step('reparsed'), distillation_step { repeat: 4 }, gold_step('labelled')]
               + (if wac != null then [gold_step('wac')] else []),
        warmup: 0.02,
        learning_rate_decay: true,
      }],
      optimizers: { adam: { type: 'adam', lr: 0.003 } },
      moving_average: null,
    },
  }
