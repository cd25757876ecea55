"""Importing this module registers every component with AllenNLP.

Configs and archives give their reader's type as `pas_gan.plugin.SomeReader`. AllenNLP constructs
the reader first, which imports this module, so they work from any directory.
"""

from pas_gan.cws.components import *  # noqa: F403
from pas_gan.pas.components.document import *  # noqa: F403
from pas_gan.pas.components.parser import *  # noqa: F403
from pas_gan.pas.components.sentence import *  # noqa: F403
from pas_gan.pas.components.validation import *  # noqa: F403
from pas_gan.training import *  # noqa: F403
