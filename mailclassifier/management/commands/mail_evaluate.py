from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from ...models import Category, Learner, ModelVersion
from ...services.learning import datasets, schedule
from ..base import find_mailbox, printable

_MOST_MATRIX_COLUMNS = 16
_MOST_CONFUSIONS = 25


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


class Command(BaseCommand):
    help = "Print how good a model is, or compare algorithms on its labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--mailbox", metavar="SLUG", help="Its model, not the site's.")
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--model-version", type=int, metavar="ID", help="Not the released one.")
        which.add_argument(
            "--compare", action="store_true", help="Fit nine algorithms, storing none."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        learner = schedule.learner_of(find_mailbox(options["mailbox"]))
        if options["compare"]:
            self._compare(learner)
            return
        versions = ModelVersion.objects.defer("arrays").order_by("-pk")
        if wanted := options["model_version"] or learner.released_id:
            version = versions.filter(pk=wanted).first()
        else:
            version = versions.filter(learner=learner).first()
        if version is None and options["model_version"]:
            raise CommandError(f"There is no version {wanted}.")
        if version is None:
            raise CommandError(
                printable(f"{learner} has no trained model. Label some mail and run mail_train")
                + ("." if options["mailbox"] else ", or name a mailbox with --mailbox.")
            )
        self._report(version)

    def _compare(self, learner: Learner) -> None:
        from ...engine.learning.comparison import compare  # This loads scikit-learn.

        dataset = datasets.dataset_of(learner)
        rows = [
            (name, _percent(accuracy), f"{training:.2f} s", f"{predicting * 1e6:,.0f} µs")
            for name, accuracy, training, predicting in (compare(dataset) if dataset else ())
        ]
        if not rows:
            raise CommandError(printable(f"{learner} has too few labels to compare algorithms on."))
        self._table(["algorithm", "accuracy", "training time", "prediction time a message"], rows)

    def _report(self, version: ModelVersion) -> None:
        report = version.report
        known = {
            str(pk): found for pk, found in Category.objects.in_bulk(report["classes"]).items()
        }
        names = [known[key].slug if key in known else "(deleted)" for key in report["classes"]]
        state = "in force" if version.learner.released_id == version.pk else "not in force"
        unseen = report["unseen_senders"]
        lines = [
            f"{version} of {version.learner} ({state}): {version.get_algorithm_display()},"
            f" {version.label_count:,} labels.",
            *version.runs.values_list("summary", flat=True),
            f"Accuracy: {_percent(report['accuracy'])} of {report['tested']:,},"
            f" by {report['method']}.",
            f"On unseen senders: {_percent(unseen['accuracy'])} of {unseen['tested']:,}.",
        ]
        self.stdout.write("\n".join(map(printable, lines)))
        self._table(
            ["category", "precision", "recall", "support", "ROC AUC", "caught at 1% false alarms"],
            (
                (
                    name,
                    _percent(row["precision"]),
                    _percent(row["recall"]),
                    row["support"],
                    "-" if row["auc"] is None else f"{row['auc']:.3f}",
                    _percent(dict(row["roc"]).get(0.01)),
                )
                for name, row in zip(names, report["categories"], strict=True)
            ),
        )
        self._confusion(names, {(c["label"], c["tag"]): c["count"] for c in report["confusion"]})
        self._table(
            ["calibration: confidence", "right", "messages"],
            (
                (_percent(b["confidence"]), _percent(b["accuracy"]), b["tested"])
                for b in report["calibration"]
            ),
        )
        self._table(
            ["learning curve: labels", "right on those", "right on others"],
            (
                (p["labels"], _percent(p["training"]), _percent(p["held_out"]))
                for p in report["learning_curve"]
            ),
        )
        self.stdout.write(f"\nVerdict: {report['fit']}. {report['advice']}")

    def _confusion(self, names: Sequence[str], cells: dict[tuple[int, int], int]) -> None:
        shown = sorted({position for cell in cells for position in cell})
        if len(shown) <= _MOST_MATRIX_COLUMNS:
            self._table(
                ["confusion matrix: label \\ tag", *(names[tag][:6] for tag in shown)],
                (
                    (names[label], *(cells.get((label, tag), ".") for tag in shown))
                    for label in shown
                ),
            )
            return
        wrong = sorted(
            (-count, label, tag) for (label, tag), count in cells.items() if label != tag
        )
        self._table(
            ["commonest confusions: label", "tag", "messages"],
            ((names[label], names[tag], -count) for count, label, tag in wrong[:_MOST_CONFUSIONS]),
        )

    def _table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [[printable(cell) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        self.stdout.write("")
        for first, *others in lines:
            self.stdout.write(
                "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
            )
