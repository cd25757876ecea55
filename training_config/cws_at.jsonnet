// AT: adversarial training on raw target text, without annotation. See cws_daat.jsonnet.
local daat = import 'cws_daat.jsonnet';

function(
  source=null,
  raw=null,
  dev=null,
  base=null,
  adversarial_weight=1,
  base_epochs=14,
  passes=if raw == null then 8 else 1,
  size='default',
  encoding='utf-8',
  mixed_precision=false,
  seed=1,
  simplify=true,
)
  daat(
    system='at',
    source=source,
    raw=raw,
    dev=dev,
    base=base,
    adversarial_weight=adversarial_weight,
    base_epochs=base_epochs,
    passes=passes,
    size=size,
    encoding=encoding,
    mixed_precision=mixed_precision,
    seed=seed,
    simplify=simplify,
  )
