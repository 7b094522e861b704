import { signal } from "@preact/signals";

/** How far from the screen rows are drawn, and earlier ones fetched. */
const REACH = "1600px 0px";
const SLACK = 8;

/** Keeps a list at its end while it grows, unless the user has scrolled away. */
export class Scrolling {
  readonly isAtEnd = signal(true);
  readonly #watchers = new Map<Element, (isNear: boolean) => void>();
  #nearness: IntersectionObserver | undefined;
  #box: HTMLElement | undefined;

  /** Returns how to let go of it. */
  attach(box: HTMLElement): () => void {
    this.#box = box;
    const tell = (changes: IntersectionObserverEntry[]) => {
      for (const { target, isIntersecting } of changes)
        this.#watchers.get(target)?.(isIntersecting);
    };
    const nearness = new IntersectionObserver(tell, { root: box, rootMargin: REACH });
    this.#nearness = nearness;
    for (const element of this.#watchers.keys()) nearness.observe(element);

    const gap = () => box.scrollHeight - box.clientHeight - box.scrollTop;
    let lastTop = 0;
    const sizes = new ResizeObserver(() => {
      if (this.isAtEnd.peek() || gap() < SLACK) this.toEnd();
      lastTop = box.scrollTop;
    });
    for (const element of [box, ...box.children]) sizes.observe(element);
    box.onscroll = () => {
      if (gap() < SLACK) this.isAtEnd.value = true;
      else if (box.scrollTop < lastTop) this.isAtEnd.value = false;
      lastTop = box.scrollTop;
    };
    return () => {
      sizes.disconnect();
      nearness.disconnect();
    };
  }

  readonly watch = (element: Element, tell: (isNear: boolean) => void): (() => void) => {
    this.#watchers.set(element, tell);
    this.#nearness?.observe(element);
    return () => {
      this.#watchers.delete(element);
      this.#nearness?.unobserve(element);
    };
  };

  readonly hold = (): void => {
    this.isAtEnd.value = false;
  };

  readonly toEnd = (): void => {
    this.isAtEnd.value = true;
    if (this.#box) this.#box.scrollTop = this.#box.scrollHeight;
  };

  /** Browsers keep the rows on the screen in place when more come above them, but not at the very top. */
  leaveTop(): void {
    if (this.#box?.scrollTop === 0) this.#box.scrollTop = 1;
  }
}
