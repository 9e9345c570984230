// Numbers, amounts and times as people read them.

export const count = (value, digits = 0) => value.toLocaleString("en-US", { maximumFractionDigits: digits });
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const share = (requested, allocatable) => (allocatable ? requested / allocatable : 0);

/** Rounded, but never to 0% or 100% unless it is exactly that. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.005) return "<1%";
  return fraction >= 0.995 && fraction < 1 ? ">99%" : `${Math.round(fraction * 100)}%`;
}

export function resourceName(resource) {
  return { cpu: "CPU", memory: "Memory", pods: "Pods", "nvidia.com/gpu": "GPU" }[resource] ?? resource;
}

function unitOf(resource, size) {
  if (resource === "cpu") return [1000, size === 1000 ? " core" : " cores"];
  if (!/^(memory$|ephemeral-storage$|hugepages-)/.test(resource)) return [1, ""];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 6);
  return [1024 ** power, ` ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`];
}

const scaled = (value) => count(value, value < 1 ? 3 : value < 100 ? 1 : 0);

export function amount(resource, size) {
  const [divisor, unit] = unitOf(resource, size);
  return scaled(size / divisor) + unit;
}

/** A Load's value, which for CPU is in cores. */
export function loadAmount(metric, value) {
  if (metric === "memory") return amount(metric, value);
  return count(value, 2) + (metric !== "cpu" ? "" : value === 1 ? " core" : " cores");
}

export function usage(resource, requested, allocatable) {
  return `${scaled(requested / unitOf(resource, allocatable || requested)[0])} of ${amount(resource, allocatable)}`;
}

/** The decimals of a second that a pointer can tell apart along a stretch of this length. */
export const digitsFor = (seconds) => Math.min(Math.max(3 - Math.floor(Math.log10(seconds)), 0), 9);

/** Seconds from the start, written as --at takes them. */
export function moment(seconds, digits = 1) {
  let rest = Number(seconds.toFixed(digits));
  let text = "";
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (rest >= size) text += Math.floor(rest / size) + unit;
    rest %= size;
  }
  return rest || !text ? `${text}${count(rest, digits)}s` : text;
}

/** With every decimal, so that it names the very moment. Days and hours would bring in rounding errors of their own. */
export function exactMoment(seconds) {
  const [whole, decimals = ""] = (seconds < 1e-6 ? seconds.toFixed(9) : String(seconds)).split(".");
  const fraction = decimals.slice(0, 9).replace(/0+$/, "");
  return fraction && seconds > 0 ? `${whole - (whole % 60) ? moment(whole - (whole % 60)) : ""}${whole % 60}.${fraction}s` : moment(seconds);
}

/** A length of time, in its two largest units. */
export const span = (seconds) => moment(seconds, seconds < 60 ? 1 : 0).match(/[^a-z]+[a-z]/g).slice(0, 2).join("");
