// As a lost packet would, holds back the end of each event stream that opens after `words` are sent.
(words) => {
  const realFetch = fetch;
  let sent = false;
  window.fetch = async (request, options) => {
    const isLate = sent && request.url?.includes("queue/data");
    const response = await realFetch(request, options);
    sent ||= options?.body?.includes(words);
    if (!isLate) return response;
    const late = new TransformStream({
      async transform(text, out) {
        for (const message of text.split(/(?<=\n\n)/)) {
          if (message.includes("close_stream")) await new Promise((go) => setTimeout(go, 300));
          out.enqueue(new TextEncoder().encode(message));
        }
      },
    });
    const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(late);
    return new Response(body, response);
  };
}
