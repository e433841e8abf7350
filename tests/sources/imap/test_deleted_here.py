from mailclassifier import api

from ... import mail


def test_an_account_that_is_set_up_again_leaves_deleted_mail_out(robin):
    robin.append(mail.message("A"), mail.message("B"))
    robin.sync()
    robin.email("A").delete()
    robin.account.delete()
    robin.account = robin.add_account()
    assert robin.sync().refused == 0
    assert robin.subjects() == ["B"]


def test_so_does_a_first_sync_of_mail_that_came_another_way(robin):
    raw = mail.message("A")
    api.ingest(raw, robin.mailbox).delete()
    robin.append(raw, mail.message("B"))
    robin.sync()
    assert robin.subjects() == ["B"]
