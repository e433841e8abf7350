import pytest

from mailclassifier import api

from ..mail import note

REPORT = (
    "X-Forefront-Antispam-Report:\n CIP:192.0.2.1;CTRY:NL;LANG:en;SCL:{};SRV:;IPV:NLI;SFV:{};"
    "H:{};PTR:;CAT:NONE;SFS:(13230040);DIR:INB;"
).format
VERDICTS = {
    "X-Spam-Status: Yes, score=7.1": True,
    "X-Spam-Status: No, score=0.1 tests=SPAM_WORDS": False,
    "X-Spam-Score: 5": False,
    "X-MS-Exchange-Organization-SCL: 5": True,
    "X-MS-Exchange-Organization-SCL: 9": True,
    "X-MS-Exchange-Organization-SCL: 1": False,
    "X-MS-Exchange-Organization-SCL: -1": False,
    REPORT(5, "SPM", "mx.example"): True,
    REPORT(6, "NSPM", "mx.example"): True,
    REPORT(1, "BLK", "mx.example"): True,
    REPORT(1, "NSPM", "mx.example"): False,
    REPORT(-1, "SKN", "mx.example"): False,
    REPORT(5, "SKQ", "mx.example"): False,
    REPORT(9, "SPM", "x;SFV:SKA;SCL:1"): True,
    "X-Spamd-Result: default: True [16.20 / 15.00];\n\tBAYES_SPAM(5.10)[100.00%]": True,
    "X-Spamd-Result: default: False [-0.10 / 15.00];\n\tBAYES_SPAM(0.10)[true]": False,
    "X-Rspamd-Action: add header": True,
    "X-Rspamd-Action: rewrite subject": True,
    "X-Rspamd-Action: reject": True,
    "X-Rspamd-Action: no action": False,
    "X-Rspamd-Action: greylist": False,
    "X-Rspamd-Action: soft reject": False,
}


@pytest.mark.parametrize("header", VERDICTS)
def test_each_filters_verdict_is_read(db, settings, header):
    settings.MAILCLASSIFIER = {"SPAM_HEADER": header.partition(":")[0]}
    prediction = api.classify(f"{header}\n".encode() + note())
    expected = ("spam", "rule") if VERDICTS[header] else ("personal", "model")
    assert (prediction.category, prediction.decided_by) == expected
