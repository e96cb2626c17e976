import { goTo } from "../../core/address.js";
import { html } from "../../parts/layout.js";
import { SearchBox, UserPicker, WithUser } from "../../parts/pickers.js";
import { ItemPage, Matches } from "./item.js";
import { UserPage } from "./user.js";

function page({ user, item, search }) {
  if (item) return html`<${ItemPage} key=${item} item=${item} />`;
  if (search) return html`<${Matches} key=${search} search=${search} />`;
  return html`<${WithUser} user=${user}>${(shown) => html`<${UserPage} key=${shown} user=${shown} />`}<//>`;
}

export const Explore = ({ parameters }) => html`
  <div class="pickers">
    <${UserPicker} user=${parameters.user} choose=${(user) => goTo("explore", { user })} />
    <${SearchBox} label="Item, by title or id" verb="Search" value=${parameters.search}
      choose=${(search) => goTo("explore", { search })} />
  </div>
  ${page(parameters)}`;
