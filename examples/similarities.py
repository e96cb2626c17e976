"""Compare the four user similarities at each neighbourhood size, by five-fold cross-validation."""

import sys

from common import command_line, panels, plain_errors, print_table, run, save

PUBLIC = {"ml-100k": {"train": {"path": "ml-100k/u.data"}}}
SIMILARITIES = ["cosine", "pearson", "jaccard", "sis"]
SIZES = [5, 10, 20, 30, 50, 80, 120, 200]
METRICS = {"mse": "MSE", "rmse": "RMSE", "mae": "MAE", "mape": "MAPE %", "smape": "SMAPE %"}
STUDY = {
    "models": {"cf": {"kind": "user_knn"}},
    "grid": {"cf": {"similarity": SIMILARITIES, "neighbors": SIZES}},
    "folds": 5,
    "tasks": ["rating"],
}


def main():
    arguments, sources = command_line(__doc__, PUBLIC, "similarities")
    report = run(STUDY | sources, arguments.output)
    if not report.rating:
        sys.exit(f"{arguments.data} has too few ratings to hold any out.")
    errors = {
        (member.parameters["similarity"], member.parameters["neighbors"]): report.rating[name].model_dump()
        for name, member in report.members.items()
        if member.role == "grid"
    }
    rows = [(*point, *(figures[metric] for metric in METRICS)) for point, figures in errors.items()]
    print_table("Errors on held-out ratings", ["similarity", "neighbours", *METRICS.values()], rows)

    figure, axes = panels(1, len(METRICS), (17, 4))
    for panel, (metric, label) in zip(axes, METRICS.items(), strict=True):
        for similarity in SIMILARITIES:
            panel.plot(
                SIZES, [errors[similarity, size][metric] for size in SIZES], marker=".", label=similarity
            )
        panel.set(title=label, xlabel="neighbours", xscale="log")
        panel.set_xticks(SIZES, SIZES)
        panel.minorticks_off()
    axes[0].legend()
    save(figure, f"User similarities on {arguments.data} (lower is better)", arguments.output)


if __name__ == "__main__":
    with plain_errors():
        main()
