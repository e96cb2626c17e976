// The main job through the generated types. The test writes medley.d.ts beside a copy of this file.
import createClient from "openapi-fetch";
import type { paths } from "./medley.js";

export async function rateAndRecommend(baseUrl: string, key: string, user: string): Promise<string[]> {
  const medley = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
  await medley.POST("/ratings", { body: { ratings: [{ user, item: "7", rating: 5 }] } });
  await medley.POST("/recommend", { body: { items: ["7"] } });
  // @ts-expect-error A row needs its item.
  await medley.POST("/ratings", { body: { ratings: [{ user }] } });

  const { data, error } = await medley.GET("/recommend/{user}", { params: { path: { user }, query: { n: 5 } } });
  if (error) throw new Error(error.detail);
  return data.items.map((entry) => entry.item);
}
