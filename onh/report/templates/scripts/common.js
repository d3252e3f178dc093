// What every page uses.

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** An element. Strings among its children stay text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Asks `onh review`. It throws the reason for a failure, as a sentence. */
async function ask(method, url, content) {
  const request = { method, body: content && JSON.stringify(content), headers: { "Content-Type": "application/json" } };
  const advice = `onh review does not answer. Start it again with --port ${location.port}, and open the address that it prints.`;
  const answer = await fetch(url, request).catch(() => Promise.reject(Error(advice)));
  if (!answer.ok) throw Error(await answer.text());
  return answer;
}
