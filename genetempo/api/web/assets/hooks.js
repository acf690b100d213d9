// State that comes from the service.
import { useEffect, useState } from "./vendor/preact.min.js";

/** `{value, error}` of `load`, which runs again when `inputs` change. `set` replaces the value. */
export function useLoaded(load, inputs = []) {
  const [state, setState] = useState({});
  useEffect(() => {
    let current = true;
    load().then(
      (value) => current && setState({ value }),
      (error) => current && setState({ error }),
    );
    return () => (current = false);
  }, inputs);
  return { ...state, set: (value) => setState({ value }) };
}

/** `run(work)` is an event handler that does one piece of work at a time, and keeps its `error`. */
export function useAction() {
  const [state, setState] = useState({});
  const run = (work) => async (event) => {
    event?.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work(event);
      setState({});
    } catch (error) {
      setState({ error });
    }
  };
  return { ...state, run };
}
