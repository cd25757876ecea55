"""Rebuild the table of Traditional characters from OpenCC's (`pip install opencc==1.4.2`).

python recipes/cws_variants.py > pas_gan/cws/text/variants.txt
"""

import sys
from importlib.metadata import version

from opencc import OpenCC

# OpenCC converts these only within phrases, or not at all. Converting them everywhere is harmless,
# since the training text is normalised in the same way.
UNCONDITIONAL_FORMS = dict(zip("著瞭藉妳牠祂", "着了借你它他"))

HEADER = """\
# Each line holds a character and the Simplified form that it is looked up as.
# Derived by recipes/cws_variants.py from the character tables of OpenCC {}, by Carbo Kuo and
# contributors (https://github.com/BYVoid/OpenCC), under the Apache License 2.0.
"""


def build_simplified_forms() -> dict[str, str]:
    converters = [OpenCC(name) for name in ("t2s", "tw2s", "hk2s")]
    forms = {}
    for character in map(chr, [*range(0x3400, 0xA000), *range(0x20000, 0x30000)]):
        converted = [
            form for converter in converters if (form := converter.convert(character)) != character
        ]
        # Forms outside the basic CJK block do not occur in the training text.
        if converted and "\u4e00" <= converted[0] <= "\u9fff":
            forms[character] = converted[0]
    forms |= UNCONDITIONAL_FORMS
    # A Simplified character that some region uses as a variant of another is not converted.
    forms.pop("么", None)
    forms = {character: forms.get(form, form) for character, form in forms.items()}
    return {character: form for character, form in forms.items() if form not in forms}


if __name__ == "__main__":
    pairs = "".join(f"{character}{form}\n" for character, form in build_simplified_forms().items())
    sys.stdout.buffer.write((HEADER.format(version("opencc")) + pairs).encode())
