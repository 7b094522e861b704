/** Twice the largest frame that hostler takes from an agent. */
const MAX_MESSAGE_LENGTH = 128 * 1024 * 1024;

/** Cuts server-sent events out of bytes that arrive in any pieces. */
export class SseParser {
  readonly #decoder = new TextDecoder();
  #line = "";
  #data: string | undefined;

  /** The `data` of each message that these bytes complete. */
  push(bytes: Uint8Array): string[] {
    const pieces = this.#decoder.decode(bytes, { stream: true }).split("\n");
    const rest = pieces.pop();
    const messages: string[] = [];
    for (const piece of pieces) {
      const whole = this.#line + piece;
      const line = whole.endsWith("\r") ? whole.slice(0, -1) : whole;
      this.#line = "";
      if (line.startsWith("data:")) {
        const value = line.slice(line[5] === " " ? 6 : 5);
        this.#data = this.#data === undefined ? value : `${this.#data}\n${value}`;
      } else if (line === "" && this.#data !== undefined) {
        messages.push(this.#data);
        this.#data = undefined;
      }
    }
    this.#line += rest;
    if (this.#line.length + (this.#data?.length ?? 0) > MAX_MESSAGE_LENGTH) {
      throw new RangeError("an event is larger than 128 MiB");
    }
    return messages;
  }
}
