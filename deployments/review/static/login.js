import { find, onSubmit, request } from "./common.js";

onSubmit(find("#login"), async (fields) => {
  await request("POST", "/login", fields);
  location.reload();
});
