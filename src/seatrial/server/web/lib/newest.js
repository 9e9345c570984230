/** Runs `work` once at a time. Of the calls made meanwhile only the last is run, so a slow server gets no backlog. */
export function newest(work) {
  let next = null;
  let running = null;
  async function drain() {
    try {
      while (next) {
        const given = next;
        next = null;
        await work(...given);
      }
    } finally {
      running = null;
    }
  }
  return (...given) => {
    next = given;
    return (running ??= Promise.resolve().then(drain));
  };
}
