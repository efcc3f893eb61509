"""predict, on its own so that scoring one mail doesn't wait for the other commands' views."""

from typing import Annotated

from typer import Option

import nbcli
from nbcli.cli.naive_bayes import options
from nbcli.cli.options import Paths, RowsOutput
from nbcli.cli.prediction_view import report_predictions


def predict(
    *,
    paths: Paths = None,
    texts: options.Texts = None,
    model: options.ModelPath = options.DEFAULT_MODEL,
    threshold: options.Thresholds = None,
    only: Annotated[str | None, Option(metavar="LABEL", help="Print just this label.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN|all",
            help="Copy a column into the results. Mail has from, to, subject and date. Repeatable.",
        ),
    ] = None,
    output: RowsOutput,
    reading: options.DocumentReading,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Give each mail, text or row its likeliest class.

    \b
    Example:
      nbcli predict ~/Maildir -m mail.nb --threshold spam=0.99 --only spam
    """
    classifier = nbcli.Classifier.load(model)
    results = classifier.predict(
        options.list_documents(paths, texts),
        threshold=options.parse_thresholds(threshold),
        only=only,
        keep=keep or (),
        reading=reading,
        jobs=jobs,
        cluster=cluster,
    )
    output.write(report_predictions(results, classifier.labels))
