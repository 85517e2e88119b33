// The operator's page. Each section loads by itself, so that the model is still shown when the database is down.

import { ServiceError, get, pause } from "../shared/api.js";
import { byId, element } from "../shared/dom.js";
import { experimentSection, modelSection, qualitySection } from "./sections.js";

// The reports on lists are counted in the database, so they are asked for less often.
const SECTIONS = {
  model: { routes: ["model", "map/overview"], draw: modelSection, everyMs: 10_000 },
  quality: { routes: ["quality"], draw: qualitySection, everyMs: 30_000 },
  experiments: { routes: ["experiments"], draw: experimentSection, everyMs: 30_000 },
};
const RETRY_MS = 3000;

async function keepShowing(id, { routes, draw, everyMs }) {
  const body = byId(id).lastElementChild;
  for (;;) {
    try {
      if (!document.hidden) {
        const answers = await Promise.all(routes.map((route) => get(route)));
        body.replaceChildren(...draw(...answers).filter(Boolean));
      }
      await pause(document.hidden ? RETRY_MS : everyMs);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const cure = error.isTransient ? "This page keeps trying by itself." : "Reload the page to try again.";
      body.replaceChildren(element("p", { className: "warning" }, `${error.message} ${cure}`));
      if (!error.isTransient) return;
      await pause(RETRY_MS);
    }
  }
}

for (const [id, section] of Object.entries(SECTIONS)) keepShowing(id, section);
