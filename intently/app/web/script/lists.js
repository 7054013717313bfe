// ---- Lists

async function recommend(query) {
  return (await ask(query)).reply ?? { items: [] };
}

async function ask(query) {
  await flush();
  const body = { ...query, visitor_id: visitorId() ?? undefined, user_token: token };
  if (body.query != null) {
    body.query = String(body.query).trim().slice(0, MAX_QUERY);
    body.placement ??= "search";
  }
  if (!body.visitor_id) {
    for (const name of ["user_token", "user_id", "session_id", "events"]) delete body[name];
  }
  const asked = era;
  let answer = await post("recommendations", body);
  const current = () => {
    followCookie(); // Another tab may have logged out meanwhile.
    return era === asked;
  };
  if (current() && answer.refused?.includes("user_token")) {
    if (token === body.user_token) token = undefined;
    answer = await post("recommendations", { ...body, user_token: undefined });
  }
  return current() ? answer : {};
}
