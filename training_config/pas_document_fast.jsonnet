// A fast model with bridging and named entities: pas_document_distill for tens of millions of
// characters. `teacher` is an archive of pas_document_accurate. The other arguments are as in
// pas_document_distill.
local document = import 'document.libsonnet';
local distill = import 'pas_document_distill.jsonnet';

function(
  teacher=error 'set `teacher` to an archive of pas_document_accurate',
  kwdlc=null, wac=null, raw=null, vectors=null, epochs=8, seed=1, mixed_precision=false, start=null,
)
  distill(teacher, kwdlc, wac, raw, vectors, epochs=epochs, seed=seed, mixed_precision=mixed_precision)
  + document.bridging_and_entities + {
    dropout:: 0.06,
    features+:: { first_character: 16 },
    vocabulary+: { min_count+: { first_character: super.word } },
  } + (if kwdlc == null then {} else {
         batch_size:: 48,
         vocabulary+: { min_count: { word: 12, first_character: 12, last_character: 12 } },
         data_loader+: { streams+: { raw+: { batch_size: 128, reader+: { batch_size: 192 } } } },
         trainer+: { optimizers+: { adam+: { lr: 0.004 } } },
       }) + document.starting_from(start)
