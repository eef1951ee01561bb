(archive) => {
  if (!archive) return;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([archive], { type: "application/jsonl" }));
  link.download = "lemon-memory.jsonl";
  link.click();
  URL.revokeObjectURL(link.href);
}
