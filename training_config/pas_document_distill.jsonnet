// Knowledge distillation: a small document model, trained on pseudo-labels and gold labels.
//
// `teacher` is an archive, usually of pas_document_teacher. It labels each file of `raw` once.
// `raw` is a file with one document per line, or a list of such files.
// `start` is a run's directory or an exported NAME.model, for the initial weights and vocabulary.
// `zeros` is raw text for synthetic zero pronouns, whose subjects the model file `zeros_analyzer` finds.
local common = import 'common.libsonnet';
local document = import 'document.libsonnet';

function(
  teacher=error 'set `teacher` to an archive, such as runs/teacher/model.tar.gz',
  kwdlc=null, wac=null, raw=null, vectors=null, vector_size=100, epochs=10, seed=1,
  start=null, zeros=null, zeros_analyzer=null, mixed_precision=false,
)
  assert raw != null || kwdlc == null : 'set `raw` to a file with one document per line';
  document.config(kwdlc, wac, vectors, vector_size, epochs, seed, mixed_precision) + document.starting_from(start) + {
    local config = self,
    local raw_step = config.step('raw'),

    batch_size:: if self.on_sample then 2 else 16,
    dropout:: 0.1,
    // Each step trains on one batch of pseudo-labelled, annotated or synthetic documents.
    main+:: {
      epoch_stream: 'raw',
      passes: 1,
      steps: std.flattenArrays([[raw_step { repeat: 3 }, step] for step in super.steps])
             + (if zeros != null then [config.step('zeros')] else []),
      warmup: 0.02,
    },

    train_data_path+: {
      raw: if raw != null then raw else common.sample('ja/documents/raw.txt'),
      [if zeros != null then 'zeros']: zeros,
    },
    data_loader+: { streams+: { raw: {
      reader: {
        type: 'taught_documents',
        token_indexers: config.indexers,
        teacher: teacher,
        cases: config.schema.cases,
        cuda_device: if 'cuda_device' in config.trainer then config.trainer.cuda_device,
        mixed_precision: mixed_precision,
      },
      batch_size: if config.on_sample then 4 else 24,
    }, [if zeros != null then 'zeros']: {
      reader: config.schema { type: 'made_zeros', token_indexers: config.indexers, analyzer: zeros_analyzer, seed: seed },
      batch_size: 4 * config.batch_size,
    } } },
  }
