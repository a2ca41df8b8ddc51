"""Which mail in an imported mailbox is the owner's."""

import io

from channels.imports import mbox
from gateway.base.importing import Skipped
from tests.support import OWNER, mail


def read(*mails):
    mailbox = b"".join(b"From 1@xxx Sun Mar 01 10:00:00 +0000 2026\n" + bytes(each) + b"\n" for each in mails)
    return [*mbox.messages(io.BytesIO(mailbox), [OWNER])]


def test_takeouts_spam_and_trash_are_left_out_and_counted():
    discarded = ["Spam,Unread", "Archived, trash", "Bin", "No leídos,Papelera", f"{'Work,' * 500}Spam"]
    kept = ["Sent", "Enviados,Leídos", "Spam recipes", '"Bills, trash, water",Inbox']

    *messages, skipped = read(*(mail(each[-30:], "", results=[], X_Gmail_Labels=each) for each in discarded + kept))

    assert [(each.speaker, each.text) for each in messages] == [("owner", each) for each in kept]
    assert skipped == Skipped("5 mails", "labelled as spam or trash")


def test_a_forgery_or_an_auto_reply_is_not_the_owners():
    messages = read(
        mail("I drive a Kia", results="mx.google.com; dmarc=fail header.from=example.com"),
        mail("I drive a Kia", results="mx.google.com; spf=softfail smtp.mailfrom=example.com"),
        mail("I'm in Rome until May", Auto_Submitted="auto-replied"),
        mail("I drive a Kia", List_Id="<cars.example.org>"),
    )

    assert [each.speaker for each in messages] == ["other", "other", "other", "owner"]
