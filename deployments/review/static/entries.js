// The buttons that take an entry off the list.

import { onClick, request, root } from "./common.js";

onClick("remove", async (id, button) => {
  await request("DELETE", `/entries/${id}`);
  const card = button.closest(".card");
  if (card) card.remove();
  else location.assign(root);
});
