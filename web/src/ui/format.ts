import type { Cost, Usage } from "hostler";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function short(figure: number): string {
  return compact.format(figure);
}

export function count(figure: number, noun: string): string {
  return `${figure.toLocaleString("en")} ${noun}${figure === 1 ? "" : "s"}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** As the command line writes it: `~` marks an estimate, and `+` a total that leaves some out. */
export function cost(cost: Cost | null | undefined): string {
  if (!cost) return "";
  return `${cost.source === "reported" ? "" : "~"}${dollars(cost.usd)}${cost.partial ? "+" : ""}`;
}

export function tokensOf(usage: Usage | undefined): number {
  return (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
}

export function duration(ms: number): string {
  if (ms < 10_000) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${seconds}s`;
  if (hours < 1) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function age(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

export function moment(time: string): string {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function bytes(size: number): string {
  if (size < 1000) return `${size} B`;
  return size < 1e6 ? `${Math.round(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

/** A wire name such as `signed_out`, for people. */
export function words(name: string): string {
  const spaced = name.replace(/[_-]/g, " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function baseName(path: string): string {
  return path.split("/").findLast(Boolean) ?? path;
}

export function relativeTo(folder: string, path: string): string {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** hostler words its reasons and hints to follow a colon. A command or an address stays as it is. */
export function capitalised(text: string): string {
  return text.replace(/^(?!hostler )[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}
