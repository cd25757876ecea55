// GCNN (PKU): the base segmenter, trained on the labelled source corpus alone.
local cws = import 'cws.libsonnet';

function(
  source=null,
  dev=null,
  epochs=14,
  size='default',
  encoding='utf-8',
  mixed_precision=false,
  seed=1,
  simplify=true,  // normalise Traditional characters to Simplified
  dictionary=null,  // a dictionary in jieba's format, for input features
  batch_size=cws.batch_size(cws.sizes[size], source),
)
  local sizes = cws.sizes[size];
  local validation = cws.value_or_sample(dev, source, 'news_dev.txt');
  cws.base_config(source, validation, batch_size, encoding, mixed_precision, seed, simplify) {
    model: { type: 'crf_segmenter', embedder: cws.embedder(sizes, dictionary), encoder: cws.encoder(sizes) },
    trainer+: {
      optimizers: { base: cws.adam(0.002) },
      phases: [cws.supervised_phase('base', 'source', epochs)],
    },
  }
