// Shared by the Japanese configs: corpus paths, token indexers, embedders and the vocabulary.
local common = import 'common.libsonnet';

{
  // `kwdlc` and `wac` are the root directories of the corpora, each containing `knp` and `id`.
  data(kwdlc, wac=null, sample='ja/kwdlc')::
    local root = if kwdlc != null then kwdlc else std.trace(
      'Training on the bundled sample, whose scores are not meaningful. Set `kwdlc` to train on the full corpus.',
      common.sample(sample),
    );
    { [split]: '%s/id/split_for_pas/%s.id' % [root, split] for split in ['train', 'dev', 'test'] }
    + { wac: if wac != null then wac + '/id/train.id' },

  // Embedding sizes by feature. `vectors` adds a frozen pretrained embedding.
  features(vectors, vector_size, sizes):: sizes + { [if vectors != null then 'vector']: vector_size },

  indexers(features):: {
    [name]: { type: 'morpheme', feature: if name == 'vector' then 'word' else name, namespace: name }
    for name in std.objectFields(features)
  },

  embedders(features, vectors):: {
    [name]: { type: 'embedding', embedding_dim: features[name], vocab_namespace: name }
            + (if name == 'vector' then { pretrained_file: vectors, trainable: false } else {})
    for name in std.objectFields(features)
  },

  // Words below `min_count` train the unknown-token embedding. Every word of `vectors` is kept, so
  // that words absent from the training data have their pretrained vector at prediction time.
  vocabulary(vectors, min_count=3):: { type: 'recoverable', min_count: { word: min_count } } + (
    if vectors == null then {} else {
      pretrained_files: { vector: vectors },
      min_pretrained_embeddings: { vector: -1 },
      only_include_pretrained_words: true,
    }
  ),
}
