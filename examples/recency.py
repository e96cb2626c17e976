"""Predict how lately a customer bought in a category, as a score from 1 to 5.

The file is a log of (customer, category, date), or ready rows of (customer, category, score).
"""

import sys

from common import command_line, panels, plain_errors, print_table, run, save
from matplotlib.ticker import MaxNLocator

from app.ingest.reading import read_feedback
from app.training.study_files import DataFile

PUBLIC = {
    "birmingham-cards": {
        # A few purchases have no category.
        "train": {
            "path": "birmingham-cards/transactions.csv.gz",
            "item_column": "category",
            "skip_bad_rows": True,
        }
    }
}
MODELS = {
    "item_mean": {"kind": "item_mean"},
    "normal": {"kind": "normal"},
    "group_popular": {"kind": "group_mean", "order": "popular"},
    "group_random": {"kind": "group_mean", "order": "random"},
    "top5_cosine": {
        "kind": "user_knn",
        "similarity": "cosine",
        "neighbors": 5,
        "aggregate": "mean",
        "shrinkage": 0,
    },
    "mf": {"kind": "mf", "factors": 20, "learning_rate": 0.1, "regularization": 0.04},
}
STUDY = {"models": MODELS, "split": "random", "tasks": ["rating"], "activity_edges": [1, 2, 3, 5, 8, 12, 20]}
NAMES = [*MODELS, "bias", "hybrid"]
SHOWN_CATEGORIES = 30


def main():
    arguments, sources = command_line(__doc__, PUBLIC, "recency")
    source = DataFile(**sources["train"])
    rows = read_feedback(source.path, source)
    scored = rows["rating"].notna().any()
    report = run(STUDY | sources | {"feedback": "ratings" if scored else "recency"}, arguments.output)
    if not report.rating:
        sys.exit(f"{arguments.data} has too few rows with a score or a date to hold any out.")

    overall = [(name, report.rating[name].rmse, report.rating[name].accuracy) for name in NAMES]
    print_table("Held-out scores", ["model", "RMSE", "accuracy"], overall)
    figure, axes = panels(2, 3, (20, 13))
    slices = report.slices.rating.user_activity
    for panel, metric, label in zip(axes, ("rmse", "accuracy"), ("RMSE", "Accuracy"), strict=False):
        title = f"{label} by the customer's number of known categories"
        lines = {name: [part.metrics[name][metric] for part in slices] for name in NAMES}
        labels = [part.label for part in slices]
        print_table(
            title, ["model", *labels], [(name, *(f"{y:.2f}" for y in line)) for name, line in lines.items()]
        )
        for name, line in lines.items():
            panel.plot(labels, line, marker=".", label=name)
        panel.set(title=title, xlabel="categories in the training rows")
    axes[1].legend(ncols=2)
    draw_overall(axes[2], overall)
    draw_correlations(axes[3], report.item_map)
    draw_categories(axes[4], axes[5], rows.drop_duplicates(["user", "item"]))
    save(figure, f"Recency scores on {arguments.data}", arguments.output)


def draw_overall(panel, overall):
    names, errors, accuracies = zip(*overall, strict=True)
    bars = panel.barh(names, errors, color=[f"C{place}" for place in range(len(names))])
    panel.bar_label(bars, [f" {e:.3f} ({a:.0%} exact)" for e, a in zip(errors, accuracies, strict=True)])
    panel.set(title="RMSE and accuracy over all customers", xmargin=0.4)
    panel.invert_yaxis()


def draw_correlations(panel, item_map):
    """The cosine is the correlation that does not depend on how the factors happen to be rotated."""
    if item_map is None:
        return panel.set_axis_off()
    names = [item.item for item in item_map.items]
    image = panel.imshow(item_map.similarities, cmap="RdBu_r", vmin=-1, vmax=1)
    panel.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    panel.set_yticks(range(len(names)), names, fontsize=7)
    panel.figure.colorbar(image, ax=panel, shrink=0.7)
    return panel.set_title(f"Correlation of the commonest categories' vectors in {item_map.model}")


def draw_categories(by_category, by_customer, pairs):
    customers = pairs["item"].value_counts().head(SHOWN_CATEGORIES)
    by_category.barh(list(customers.index), customers)
    by_category.set(title="Customers of the commonest categories", ymargin=0.01)
    by_category.tick_params("y", labelsize=8)
    by_category.invert_yaxis()
    counts = pairs["user"].value_counts().value_counts()
    by_customer.bar(counts.index, counts, width=1)
    by_customer.set(title="Categories per customer", xlabel="categories", ylabel="customers")
    by_customer.xaxis.set_major_locator(MaxNLocator(integer=True))


if __name__ == "__main__":
    with plain_errors():
        main()
