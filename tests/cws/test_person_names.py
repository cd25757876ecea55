import pytest

from pas_gan import Segmenter

SEGMENTER = Segmenter.load()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("嫌疑人周某把手机卖给了马某。", ["周某", "马某"]),
        ("證人劉某與黃某某到庭", ["劉某", "黃某某"]),
        ("原告欧阳某起诉", ["欧阳某"]),
        ("令狐晓梅获奖", ["令狐晓梅"]),
        ("他向某公司借款，和某人见面", []),
        ("东南某省", []),
        ("嘿嘿嘿嘿，哈哈哈哈哈哈", []),
    ],
)
def test_person_names(text, names):
    assert [word for word, tag in SEGMENTER.tag(text) if tag == "nr"] == names
