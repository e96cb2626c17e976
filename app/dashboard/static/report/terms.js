// What the report's tasks, metrics and lists are called, and what they mean.

export const TASKS = {
  ranking: { title: "Lists", byItem: "recall" },
  rating: { title: "Predicted ratings", byItem: "rmse" },
};

const METRICS = {
  ndcg: ["nDCG", "How near the top of a user's list the items stand that they went on to choose. It runs from 0 to 1."],
  precision: ["Precision", "The share of a list that the user went on to choose."],
  recall: ["Recall", "The share of the user's later choices that the list holds."],
  map: ["MAP", "The mean of the precision at each chosen item in the list."],
  mrr: ["MRR", "1 if the first chosen item is at the top, 1/2 if it is second, and so on."],
  coverage: ["Coverage", "The share of the catalogue that is in somebody's list."],
  novelty: ["Novelty", "How little known the listed items are. One more means half as many users."],
  rmse: ["RMSE", "The typical error of a predicted rating, in points of the scale. Large errors count extra."],
  mse: ["MSE", "The square of the RMSE."],
  mae: ["MAE", "The mean error, in points of the scale."],
  mape: ["MAPE %", "The mean error as a share of the true rating."],
  smape: ["SMAPE %", "The mean error as a share of the mean of the true and the predicted rating."],
  accuracy: ["Accuracy", "The share of predictions that round to the true rating."],
};

export const SHOP_LISTS = {
  together: "Bought together",
  similar: "Similar items",
  buy_again: "Buy again",
  include_seen: "New or bought before",
  recommend: "New to the user",
};

export const metricName = (metric) => METRICS[metric]?.[0] ?? metric;
export const metricMeaning = (metric) => METRICS[metric]?.[1];
