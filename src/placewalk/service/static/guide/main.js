// Opens the guide once the service answers.

import { get, retryDelay } from "../shared/api.js";
import { Guide } from "./guide.js";
import { showFailure, showWaiting } from "./results.js";

async function whenAnswered() {
  let tryAgain;
  showWaiting();
  for (let failures = 1; ; failures++) {
    try {
      return await Promise.all([get("map/overview"), get("categories")]);
    } catch (error) {
      showFailure(error, [{ label: "Try again", onclick: () => tryAgain() }]);
      await new Promise((resolve) => {
        tryAgain = resolve;
        if (error.isTransient) setTimeout(resolve, retryDelay(failures));
      });
    }
  }
}

const [overview, { categories }] = await whenAnswered();
new Guide(overview, categories);
