// Runs `load` now and again after every pause, until `signal` aborts. Returns a function that
// cuts the pause short. Runs never overlap, so an old answer cannot overwrite a newer one.
export function poll(signal, pauseMs, load, failed = () => {}) {
  let hurry = false;
  let wake = () => {};
  (async () => {
    while (!signal.aborted) {
      hurry = false;
      try {
        await load();
      } catch (error) {
        if (!error.code) reportError(error);
        if (!signal.aborted) failed(error);
      }
      if (hurry) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, pauseMs);
      });
    }
  })();
  return () => {
    hurry = true;
    wake();
  };
}
