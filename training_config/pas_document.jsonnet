// The document model: joint parsing, argument analysis and coreference across sentences.
//
// `start` is a run's directory or an exported NAME.model, for the initial weights and vocabulary.
local document = import 'document.libsonnet';

function(kwdlc=null, wac=null, vectors=null, vector_size=100, epochs=12, seed=1, mixed_precision=false, start=null)
  document.config(kwdlc, wac, vectors, vector_size, epochs, seed, mixed_precision) + document.starting_from(start)
