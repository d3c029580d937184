// The only module that talks to the server.

const token = new URLSearchParams(location.search).get("token") ?? "";

function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `${path.startsWith("/") ? "" : "/api/"}${path}?${new URLSearchParams(given)}`;
}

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
  throw new Error(problem.detail ?? "Lookalike failed at that. Its terminal says why.");
}

export async function ask(path, options) {
  return (await send(path, options)).json();
}

export const thumbnailOf = (id) => address(`images/${id}/thumbnail`, { token });
export const pictureOf = (id) => address(`images/${id}/picture`, { token });
export const OPENAPI = address("/openapi.json", { token });
