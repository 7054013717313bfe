// How a training or a replay is doing.

import { aside, badge, el, prose } from "./parts.js";
import { duration } from "./words.js";

const TONES = { done: "good", failed: "bad" };
const IMPATIENT_MS = 10_000;
const firstSeen = new Map();

export const isUnderWay = (job) => !job.ended_at;
export const jobBadge = ({ status }) => badge(status, TONES[status]);

/** `quoted` shows what an error advises in the panel's own terms. */
export function jobDetail(job, quoted) {
  const { id, status, progress, stage, error, started_at, ended_at } = job;
  if (status === "running") {
    return [el("progress", { value: progress, "aria-label": "Progress" }), " ", stage];
  }
  if (status === "queued") {
    if (!firstSeen.has(id)) firstSeen.set(id, Date.now());
    const long = Date.now() - firstSeen.get(id) > IMPATIENT_MS;
    return ["Waiting its turn.", long && aside("Jobs run one at a time, and only while a worker runs.")];
  }
  if (status === "done") return `Took ${duration((new Date(ended_at) - new Date(started_at)) / 1000)}.`;
  return prose(error, quoted);
}
