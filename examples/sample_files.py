"""Write the demo's generated shop to products.csv, orders.csv and ratings.csv, for the guides.

Like a real export, the orders also have guests, returns and lines for postage.
"""

from pathlib import Path

import pandas as pd

from app.sample import generate_sample

ORDER_COLUMNS = {
    "order": "order_id",
    "user": "customer_id",
    "item": "sku",
    "quantity": "quantity",
    "value": "line_total",
    "timestamp": "created_at",
}


def products(items):
    rows = [
        {"sku": item.item, "name": item.title, "category": item.categories[0], **item.attributes}
        for item in items
    ]
    return pd.DataFrame([*rows, {"sku": "POST", "name": "Postage", "in_stock": True}])


def orders(lines):
    postage = lines.drop_duplicates("order").assign(item="POST", quantity=1, value=4.5)
    sent_back = lines[lines.user.notna()].sample(frac=0.02, random_state=0)
    returns = sent_back.assign(
        order="R" + sent_back.order,
        quantity=-sent_back.quantity,
        value=-sent_back.value,
        timestamp=sent_back.timestamp + pd.Timedelta(hours=12),
    )
    export = pd.concat([lines, postage, returns]).sort_values("timestamp", kind="stable")
    return export.astype({"quantity": int})[list(ORDER_COLUMNS)].rename(columns=ORDER_COLUMNS)


def main():
    items, feedback = generate_sample()
    rows = pd.DataFrame([dict(row) for row in feedback])
    tables = {
        "products.csv": products(items),
        "orders.csv": orders(rows[rows.rating.isna()]),
        "ratings.csv": rows.loc[rows.rating.notna(), ["user", "item", "rating", "timestamp"]],
    }
    for name, table in tables.items():
        if Path(name).exists():
            print(f"Kept the {name} that is already here")
        else:
            table.to_csv(name, index=False)
            print(f"Wrote {len(table):,} rows to {name}")


if __name__ == "__main__":
    main()
