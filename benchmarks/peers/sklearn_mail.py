"""The usual scikit-learn spam filter: sklearn_mail.py train|predict MBOXES MODEL"""

import mailbox
import sys
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline


def text_of(message):
    parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
    bodies = [part.get_payload(decode=True).decode("latin1") for part in parts]
    return "\n".join([str(message["subject"] or ""), *bodies])


action, folder, model = sys.argv[1:]
texts, labels = [], []
for path in sorted(Path(folder).glob("*.mbox")):
    for message in mailbox.mbox(path):
        texts.append(text_of(message))
        labels.append(path.stem)
if action == "train":
    joblib.dump(make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels), model)
else:
    for spam_probability in joblib.load(model).predict_proba(texts)[:, 1]:
        print(spam_probability)
