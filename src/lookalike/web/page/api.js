// The only module that talks to the server.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** In `query`, null leaves a parameter out and a list repeats it. */
function address(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  return `${path.startsWith("/") ? "" : "/api/"}${path}?${new URLSearchParams(given)}`;
}

// A change that the server has not confirmed after this long gets a warning.
export const PATIENCE_MS = 4000;

/** With a `body` or a `file` it is a POST. A failure throws an error that says what to do next. */
export async function send(path, { query, body, file, signal } = {}) {
  const response = await fetch(address(path, query), {
    method: body || file ? "POST" : "GET",
    headers: {
      Authorization: `Bearer ${token}`,
      "Content-Type": file ? "application/octet-stream" : "application/json",
    },
    body: file ?? JSON.stringify(body),
    signal,
  }).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Error("Lookalike is not answering. Run lookalike serve again, and use its address.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? "Lookalike failed at that. Its terminal says why.");
  throw Object.assign(error, { status: response.status });
}

export async function ask(path, options) {
  return (await send(path, options)).json();
}

export const thumbnailOf = (id) => address(`images/${id}/thumbnail`, { token });
/** Where an element finds a `form` of an image, such as "picture". */
export const imageAddress = ({ id, file }, form, query) =>
  address(`images/${id}/${form}`, { ...query, file, token });
export const OPENAPI = address("/openapi.json", { token });
