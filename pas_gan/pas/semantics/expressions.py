"""Patterns of multi-word modal expressions.

They are matched on characters, because their tokenization varies. An *ending* is the text of a
predicate from the last morpheme of its lemma, followed by one of 。, 、 and ？.
"""

import re

_NEGATION = "(?:な[いかくけき]|ませ[んぬ]|ん|ぬ|ず|ね[えぇ])"
_NEGATIVE_CONDITIONAL = "(?:なければ|なけりゃ|なくては|なくちゃ|なきゃ|ないと|ねば)"
_USELESS = "(?:だめ|ダメ|駄目)"
_UNACCEPTABLE = f"(?:(?:なら|なり|いけ|行け|いか){_NEGATION}|{_USELESS})"
_IMPOSSIBLE = f"(?:わけ|訳)に[はも]?[い行][かき]{_NEGATION}"

# A negative morpheme inside a fixed expression does not negate the predicate.
FIXED_EXPRESSION = re.compile(
    f"(?P<obligation>{_NEGATIVE_CONDITIONAL}{_UNACCEPTABLE}|ざるを[得え]{_NEGATION}|ない{_IMPOSSIBLE}"
    "|(?:なきゃ|なくちゃ|ねば|ないと)(?=(?:です)?[なね]?[。！!」]|$)"
    f"|(?<=[うくぐすつぬぶむる])しか(?:あり)?{_NEGATION}"
    f"|必要[がもは]?(?:あ|ござ)(?!.?.?{_NEGATION})|(?P<advice>[ただ]?(?:方|ほう)が[いよ良]))"
    f"|(?P<prohibition>(?:[てで]は|ちゃ|じゃ){_UNACCEPTABLE}|てもいけ{_NEGATION}|{_IMPOSSIBLE}"
    f"|[ただ]ら(?:{_USELESS}(?!だった|でした)|いけ(?:ない|ません)))"
    f"|かも(?:しれ|知れ){_NEGATION}|に(?:違い|ちがい|すぎ|過ぎ|他なら|ほかなら)(?:あり)?{_NEGATION}"
    f"|(?:しか|ほか)は?(?:あり)?{_NEGATION}|[てで](?:たまら|たまり|なら|なり|仕方が?|しょうが)(?:あり)?{_NEGATION}"
    f"|(?:ずには?|ないでは)[い居お]られ{_NEGATION}|[てで]も(?:かま|構)[いわ]{_NEGATION}"
    "|(?:かかわ|関わ|拘)らず|のみならず"
    f"|(?:だけ|ばかり)(?:では?|じゃ)な[くい]|(?:では|じゃ)(?:あり)?{_NEGATION}(?:です|でしょう|だろう)?"
    "(?:か(?![らも])|？)"
)

_DEGREE = (
    "(?:もっと|さらに|更に|なお|尚|より|とても|大変|たいへん|すごく|凄く|非常に|本当に|一層|いっそう"
    "|もう少し|かなり)"
)
# いい excludes the verb of といいます, and 良い excludes the attributive use in 晴れると良い景色.
_APPROVAL = (
    "(?:(?:いい|[よ良]い|[嬉う]れ?しい|ありがたい|有り?難い|助かる|幸い|幸甚|便利|最高)"
    "(?![一-龥ァ-ヶまつ]|ながら|でした|だった)|[よ良]かった|(?:助|たす)かります"
    "|(?:[嬉う]れ?しく|ありがたく|有り?難く)(?=思|存|、))"
)
# A condition and an approval of it, as in あればいい or あると助かる.
APPROVED_CONDITION = re.compile(
    "(?:[えけげせてねべめれ]ば|(?<!み)[ただ]ら|(?<=[うくぐすつぬぶむるいだ])と(?!いい、))"
    f"、?{_DEGREE}*{_APPROVAL}"
)
# The approval may be left unsaid: あればと思う, あったらなあ.
WISH = re.compile(
    f"{APPROVED_CONDITION.pattern}|(?:れば|[ただ]ら)(?:な[あぁー]?と?|と)(?=[、。思])"
)
# Without one of these, 押せばいい is advice and not a wish.
WISH_MARKER = re.compile(
    "のに|な[あぁー]?[。、と]|が[。、]|けど|かった|と[、。思]|[嬉助幸難便]|うれし|ありがた"
)
# A question that only softens a wish or an opinion: あるといいかな.
HEDGE = re.compile("かな|かと|(?:の|ん)(?:では|じゃ)")

# A wh-word that is not an indefinite (何か, 誰も), and the ending that makes its clause a question.
INTERROGATIVE = re.compile(
    "(?:どうやって|どうして|なぜ|何故|なんで|どこ|いつ|[誰何])(?![かも]|[でにと]も|度|回)[^、。]*$"
)
WONDERING = re.compile("[のん](?:だろう|でしょう)")

# The requester is the grammatical subject of these forms, and the agent takes に.
RECEIVING_AUXILIARY = re.compile("ほし|欲し|もら|貰|いただ|頂|戴")
REQUEST = re.compile(
    "(?:くだ|下)さい(?!まし[たて]|ます(?![かよ]|でしょ))|ちょうだい|(?:願|ねが)います"
    "|(?:いただ[きけ]|頂[きけ]|くださる)(?:ます)?よう|(?<=[てで])くれ(?=よ?[。！!」とっ]|$)"
    f"|(?:(?:いただけ|頂け|もらえ|貰え|くれ|願え)(?:る|ます|{_NEGATION})|(?:もらって|いただいて)も?[いよ良宜])"
    "(?:い|ろしい|しい)?(?:もの)?(?:です|でしょう|だろう)?(?:か[なねと]?[。？]|かと|？)"
    # In させていただきたい the author acts, so it is a wish.
    "|(?:(?<=[てで])[はも]?(?:ほし|欲し)|(?<!せて)(?:いただき|頂き|戴き|もらい|貰い|願い)た)"
    "(?=[いかく])(?!い[のん]?(?:です)?(?:か。|か?？))"
    "|(?:いただけ|頂け|戴け|もらえ|貰え|(?<=[てで])くれ|くださ|下さ)(?:ると|ますと|れば|っ?たら|ましたら)"
    f"(?:{_DEGREE}*{_APPROVAL}|(?:な[あぁー]?)?と|な?。)"
    "|(?:[てで]は|[ただ]ら|ば)(?:どう|いかが|如何)(?=で[すし]|だろ|か[。？とな]|？)"
)

# The words that make a preceding 〜よう a request.
ASKING = re.compile("願|頼|求め|呼び[か掛]け|促|命[じ令]|要[請望求]|指[示導]|勧告|申し入れ")

# Adjectives that look like negated predicates. The match is the lemma without its ない.
NEGATIVE_IDIOM = re.compile(
    f"(?:申し訳|申しわけ|仕方|しかた|間違い|まちがい)(?=(?:あり|ござい)?{_NEGATION})"
    "|(?:つまら|くだら|たまら|物足り|もの足り|ものたり|もったい|勿体)(?=な[いかくけさ])"
)

# Guesses, intentions and permissions, in the text that follows the lemma.
NON_ASSERTION = re.compile(
    "かも|だろ|でしょ|やろ|らし[いくか]|みたい|っぽい|よう[でだな。]|はず|筈|つもり|に(?:違い|ちがい)|かね(?:な|ませ)"
    "|(?<=[てで])も(?:いい|[よ良][いかろ]|かま|構|大丈夫)|必要|まい|べく"
)

# A modal expression that crosses a base phrase boundary, which is written as |.
CROSS_PHRASE_EXPRESSION = re.compile(
    r"(?:なければ|なくては|なくちゃ|なきゃ|ないと|んと|ねば|[てで]は|ちゃ|[んい]じゃ)"
    rf"\|(?:な[らり]|いけ|いかん|あかん|アカン|{_USELESS})"
    rf"|[ただ]ら\|(?:[あい]かん(?!かっ)|アカン|いけ(?:ない|ません)|{_USELESS}(?!だった|でした))"
    r"|[かがさたなばまらわ]な?\|(?:あかん|アカン|へん)|[えけせてべめれき]\|へん"
    r"|[よおこごそとのぼもろ]うと\|(?:し[てたまな、]|す[るれ])|[てで]も\|(?:いい|[よ良][いかろ]|宜し)"
    r"|いただいて\|(?:いい|よろ|宜)|(?:[てで]は|[ただ]ら|ば)\|(?:どう|いかが|如何)(?:で[すし]|だろ|か[。？とな]|？)"
    r"|かも\|(?:しれ|知れ)|ざる\|?を\|?[得え]|(?:[ただ]|ない)\|?(?:方|ほう)\|?が\|?(?:いい|[よ良][いかさ])"
    r"|(?<!たい)(?<!たい\|)\|?(?:こと|事)[がはも]?\|?(?:でき|出来|あ[るりっ]|な[いかく])"
    r"|\|?必要[がはも]?\|?(?:あ[るりっ]|な[いかく])"
    r"|\|?(?:わけ|訳)に[はも]?\|?[い行](?:か[なずんぬ]|きませ)|(?:ずには?|ないでは)\|[い居お]られ(?:な|ませ|ず)"
    r"|[うくぐすつぬぶむるで]しか\|(?:な[いかく]|ありませ)"
)
# A prefilter for `CROSS_PHRASE_EXPRESSION`: the characters that can follow the boundary.
CROSS_PHRASE_INITIALS = frozenset("をないだダ駄しす宜知得え方ほよ良こ事必で出あアへど如わ訳行居お")
