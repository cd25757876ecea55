{
  // The path of a bundled sample, relative to this directory and its sibling `fixtures`.
  sample(path)::
    local this = 'common.libsonnet';
    std.substr(std.thisFile, 0, std.length(std.thisFile) - std.length(this)) + '../fixtures/' + path,

  // One seed for Python, NumPy and PyTorch.
  seeded(seed):: { random_seed: seed, numpy_seed: seed, pytorch_seed: seed },

  // AllenNLP never sees a hidden field, so a misspelt one would change nothing and say nothing.
  checking_hidden_fields(config):: config {
    local hidden = std.setDiff(std.objectFieldsAll(self), std.objectFields(self)),
    local misspelt = [name for name in hidden if !std.objectHasAll(config, name)],
    assert misspelt == [] : 'this config has no hidden field named ' + std.join(' or ', misspelt),
  },
}
